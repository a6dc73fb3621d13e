"""Select members dynamically: for each row, by how they did on rows like it."""

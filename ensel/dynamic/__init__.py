"""Dynamic selection: choosing members for each row, by how they did on rows like it."""

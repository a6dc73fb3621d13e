"""Read the trees of any library's fitted model into one form."""

"""Load data sets by name: bundled, published and from OpenML."""

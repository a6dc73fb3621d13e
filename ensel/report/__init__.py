"""Make the HTML report, and its tables and figures for papers."""

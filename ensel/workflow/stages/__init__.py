"""One module for each rule. Its ``run`` reads cached files, calls the core and writes."""

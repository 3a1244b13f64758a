"""One module for each kind of file. Each yields a file's rows as tables, a batch at a time."""

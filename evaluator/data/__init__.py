"""Tables in, one typed dataset out: texts, labels, groups and facets."""

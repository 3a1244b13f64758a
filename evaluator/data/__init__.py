"""Tables and documents in, one typed dataset out: texts, ids, labels, groups and facets."""

"""How well what is learnt on one part of a release carries over to another."""

"""Feeding the networks that read a sparse radar's points wherever they lie, with no grid."""

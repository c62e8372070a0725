"""The networks and losses of the `default` preset on a voxel grid."""

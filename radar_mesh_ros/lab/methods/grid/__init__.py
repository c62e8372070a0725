"""What the methods on a voxel grid share."""

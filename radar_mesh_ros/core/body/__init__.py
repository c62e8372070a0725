"""Bodies in SMPL-X's layout: rotations, kinematics, skinning, and the `Person` users receive."""

# For two_radars.launch.py. Copy this file, edit it, and pass it as params_file. See docs/fusion.md.

/people_fusion:
  ros__parameters:
    # Where each antenna is: x y z [m] and roll pitch yaw [rad]. Leave it out if your own TF places
    # front/radar and back/radar.
    radar_poses: [0.0, 0.0, 2.0, 0.0, 0.35, 0.0,
                  6.0, 1.0, 2.0, 0.0, 0.35, -2.9]

/front/tensor_publisher:
  ros__parameters:
    topic: points  # a driver's, here /front/points. For a TI board, give these instead:
    # config: iwr6843isk
    # command_port: /dev/ttyUSB0
    # data_port: /dev/ttyUSB1

/back/tensor_publisher:
  ros__parameters:
    topic: points

# /**/reflection_extractor:
#   ros__parameters:
#     exits: [3.0, -2.5, 0.6]  # a door: x y radius

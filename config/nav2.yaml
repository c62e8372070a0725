# Settings to merge into your Nav2 parameters, for a radar that is fixed in the room.
# Start Nav2 with `ros2 launch radar_mesh_ros nav2.launch.py params_file:=...`: on Humble, nothing else
# stops a robot whose radar is blind. TF must connect the radar's frame to the map. See docs/controllers.md.

speed_limiter:
  ros__parameters:
    robot_chains: ["base_link:0.3"]  # a ball around the robot
    robot_speed: 0.5
    stopping_time: 0.5
    stop_distance: 0.5

# From Jazzy on. Humble's navigation_launch.py does not start it.
collision_monitor:
  ros__parameters:
    base_frame_id: base_footprint
    odom_frame_id: odom
    cmd_vel_in_topic: cmd_vel_smoothed
    cmd_vel_out_topic: cmd_vel
    transform_tolerance: 0.3
    # A blind radar publishes nothing, and after this long the monitor stops the robot. Humble's does not.
    source_timeout: 0.5
    # The radar does not move with the robot, so its last cloud needs no odometry to bring it up to date.
    base_shift_correction: false
    polygons: [PersonStop, PersonSlow]
    # Add your robot's radius and stopping distance: the surface is the best estimate, with no margin.
    PersonStop:
      type: circle
      radius: 0.8
      action_type: stop
      min_points: 4
    PersonSlow:
      type: circle
      radius: 1.6
      action_type: slowdown
      slowdown_ratio: 0.35
      min_points: 4
    observation_sources: [people]
    people:
      type: pointcloud
      topic: /human_mesh/surface
      min_height: -0.3  # someone lying down may be estimated partly below the floor
      max_height: 2.3

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [people_layer, inflation_layer]  # after your own obstacle layers
      people_layer:
        # From the nonpersistent_voxel_layer package. Nav2's obstacle layer would keep a trail of
        # every place a person has been, as a body's surface gives it no rays to clear them with.
        plugin: nav2_costmap_2d/NonPersistentVoxelLayer
        enabled: true
        combination_method: 1
        max_obstacle_height: 2.3
        origin_z: 0.0
        z_resolution: 0.15
        z_voxels: 16
        mark_threshold: 0
        observation_sources: people
        people:
          topic: /human_mesh/surface
          data_type: PointCloud2
          marking: true
          clearing: false
          min_obstacle_height: -0.3
          max_obstacle_height: 2.3
          obstacle_max_range: 8.0  # from the radar
          expected_update_rate: 0.5  # seconds; beyond it the costmap is not current, and the robot waits
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 0.8
        cost_scaling_factor: 3.0

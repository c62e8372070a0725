# Every parameter, at its default. Copy this file, edit it, and pass it as params_file.
# docs/ros.md describes them. Those that are commented out have no default.

/**:
  ros__parameters:
    autostart: true
    timeout: 2.0
    model: ""  # for both stages; empty chooses by the data
    threads: 1
    provider: cpu
    # mount_height: 1.5
    # mount_pitch: 0.0
    # mount_roll: 0.0
    world_frame: ""
    floor_height: 0.0

/**/tensor_publisher:
  ros__parameters:
    source: ""
    bag: ""
    topic: ""
    axes: ""
    doppler_sign: 1
    unit: ""
    frame_id: ""
    rate: 1.0
    loop: false
    # frame_rate: 10.0
    stamp_tolerance: 2.0
    silent_when_empty: false
    url: ws://127.0.0.1:1234/
    data_port: ""
    command_port: ""
    baud: 921600
    config: ""

/**/reflection_extractor:
  ros__parameters:
    exits: ""  # x y radius, as in "4 1.5 0.6; 2 -2 0.6"
    ignore_boxes: ""  # opposite corners, as in "2 1 0 2.5 1.5 1.2"
    ignore_chains: ""  # TF frames with radii, as in "base_link:0.15 elbow:0.1 tool0"
    tf_timeout: 0.3
    floor_frame: radar_floor

/**/mesh_recovery:
  ros__parameters:
    body_model: ""
    marker_lifetime: 1.0

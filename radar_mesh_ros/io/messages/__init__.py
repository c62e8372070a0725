"""The topics' contents. This reads rclpy's messages and rosbags' alike, and imports neither."""

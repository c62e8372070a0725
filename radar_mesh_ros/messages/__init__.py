"""The content of the PointCloud2 topics. It reads rclpy's messages and rosbags' alike, and imports neither."""

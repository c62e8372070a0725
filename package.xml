<?xml version="1.0"?>
<?xml-model href="http://download.ros.org/schema/package_format3.xsd" schematypens="http://www.w3.org/2001/XMLSchema"?>
<package format="3">
  <name>radar_mesh_ros</name>
  <version>0.3.0</version>
  <description>See people's bodies with a mmWave radar: SMPL-X parameters, joints and meshes.</description>
  <maintainer email="maintainers@radar-mesh-ros.invalid">The radar_mesh_ros maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>builtin_interfaces</exec_depend>
  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch</exec_depend>
  <exec_depend>launch_ros</exec_depend>
  <exec_depend>rcl_interfaces</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>ros2launch</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>shape_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>std_srvs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>visualization_msgs</exec_depend>
  <!-- Optional: moveit_msgs for moveit_bridge, hri_msgs for hri_bridge, nav2_bringup for nav2.launch.py. -->

  <!-- onnxruntime, rosbags, isal, lmdb, lz4, zstandard and websockets come from pip: see the README. -->
  <exec_depend>python3-h5py</exec_depend>
  <exec_depend>python3-msgpack</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-psutil</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>python3-serial</exec_depend>
  <exec_depend>python3-threadpoolctl</exec_depend>
  <exec_depend>python3-tqdm</exec_depend>

  <test_depend>launch_pytest</test_depend>
  <test_depend>python3-hypothesis</test_depend>
  <test_depend>python3-pytest</test_depend>
  <test_depend>python3-yaml</test_depend>
  <test_depend>sensor_msgs_py</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>

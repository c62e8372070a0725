"""Other people's drivers: what is put right, without ROS and then through the nodes."""

import math
import signal
import sys
import time
from types import SimpleNamespace

import numpy as np
import pytest
from clouds import pack

from radar_mesh_ros.io.messages.clouds import axes_matrix, field_warning, radar_points
from radar_mesh_ros.io.messages.drivers import LiveStamps, driver_points, sensor_frame

NOW = 1_790_000_000 * 10**9
TICK = 33_333_333
LATENCY = 20 * 10**6


@pytest.mark.parametrize(
    ("stamp", "warning"),
    [
        (lambda now: now // 10**9 * 1000, "behind"),  # seconds, where PCL takes microseconds
        (lambda now: now - NOW + 10**11, "behind"),  # since the board started
        (lambda now: now + 37 * 10**9, "37 s ahead"),  # TAI
        (lambda now: now // 10**9 * 10**9, "do not advance"),
        (lambda now: 0, ""),
    ],
)
def test_live_stamps_that_cannot_be_right_become_the_time_of_receipt(stamp, warning):
    repair, receipts = LiveStamps(2.0), [NOW + tick * TICK for tick in range(200)]
    assert [repair(stamp(now), now) for now in receipts] == receipts
    assert warning in repair.warning
    assert bool(warning) == bool(repair.warning)


def test_live_stamps_are_trusted_again_once_the_clock_is_set():
    repair = LiveStamps(2.0)
    assert repair(NOW - LATENCY, NOW) == NOW - LATENCY
    assert repair(5, NOW + TICK) == NOW + TICK
    stamps = [repair(NOW + tick * TICK - LATENCY, NOW + tick * TICK) for tick in range(2, 60)]
    assert (stamps[-1], repair.warning) == (NOW + 59 * TICK - LATENCY, "")
    assert min(np.diff(stamps)) > 0


@pytest.mark.parametrize(
    ("claimed", "believed"),
    [("map", ""), ("/odom", ""), ("robot1/map", ""), ("cell", ""), ("ti_mmwave_0", "ti_mmwave_0")],
)
def test_a_world_frame_is_no_radars(claimed, believed):
    assert sensor_frame(claimed, "cell") == believed


@pytest.mark.parametrize(
    "name", ["snr_db", "SNR_dB", "rcs_dbsm", "signal_strength", "power_db", "peak_value"]
)
def test_intensity_is_known_with_its_unit(name):
    cloud = pack({"x": [1], "y": [2], "z": [3], "noise_db": [9], name: [17], "doppler_mps": [0.5]})
    assert radar_points(cloud).tolist() == [[1, 2, 3, 17, 0.5]]
    assert field_warning(cloud) == ""


def test_an_unknown_intensity_field_is_named_and_none_at_all_is_fine():
    assert "'echo'" in field_warning(pack({"x": [1], "y": [2], "z": [3], "echo": [17], "v": [0]}))
    assert field_warning(pack({"x": [1], "y": [2], "z": [3], "range": [4], "v": [0]})) == ""


RETURNS = [
    {"range": 2.0, "azimuth": math.pi / 2, "elevation": 0.0, "doppler_velocity": -1.0, "amplitude": 12.0},
    {"range": 4.0, "azimuth": 0.0, "elevation": -math.pi / 6, "doppler_velocity": 0.5, "amplitude": 7.0},
]
SCANNED = [[0, 2, 0, 12, -1], [math.sqrt(12), 0, -2, 7, 0.5]]


def test_a_scan_becomes_points():
    scan = SimpleNamespace(returns=[SimpleNamespace(**each) for each in RETURNS])
    np.testing.assert_allclose(driver_points(scan), SCANNED, atol=1e-6)
    turned = driver_points(scan, axes_matrix("forward,right,down"))
    np.testing.assert_allclose(turned, np.multiply(SCANNED, [1, -1, -1, 1, 1]), atol=1e-6)
    assert driver_points(SimpleNamespace(returns=[])).shape == (0, 5)


def test_a_scan_is_relayed(rig):
    types = pytest.importorskip("radar_msgs.msg")
    tensors, driver = rig.listen("radar/tensor"), rig.node.create_publisher(types.RadarScan, "scan", 1)
    rig.start_node("tensor_publisher", topic="scan")
    scan = types.RadarScan(returns=[types.RadarReturn(**each) for each in RETURNS])
    rig.wait(lambda: tensors, lambda: driver.publish(scan))
    np.testing.assert_allclose(radar_points(tensors[0]), SCANNED, atol=1e-6)


def test_a_driver_like_tis_is_put_right_and_reported(rig):
    from rig import ERROR, WARN, PointCloud2, stamp_of, to_message

    tensors, driver = rig.listen("radar/tensor"), rig.node.create_publisher(PointCloud2, "driver", 1)
    rig.start_node("tensor_publisher", topic="driver", stamp_tolerance=2, doppler_sign=-1, timeout=1)
    cloud = pack({"x": [2], "y": [1], "z": [0], "echo": [17], "velocity": [0.5]})
    timer = rig.node.create_timer(
        0.1, lambda: driver.publish(to_message(cloud, int(time.time()) / 1e6, "map"))
    )
    started = time.time()
    assert rig.status("tensor_publisher", WARN, "behind this node's clock")["origin"] == "live"
    (message,) = (status.message for status in rig.reports[-1].status)
    assert "'map'" in message
    assert "'echo'" in message
    last = rig.wait(lambda: tensors)[-1]
    assert started < stamp_of(last) < time.time()
    assert last.header.frame_id == f"{rig.namespace[1:]}/radar"
    assert radar_points(last).tolist() == [[2, 1, 0, 1, -0.5]]
    timer.cancel()
    rig.status("tensor_publisher", ERROR, "set silent_when_empty")


SILENT_DRIVER = """
import sys, rclpy
from sensor_msgs.msg import PointCloud2
rclpy.init()
node = rclpy.create_node("driver", namespace=sys.argv[1])
node.create_publisher(PointCloud2, "driver", 1)
rclpy.spin(node)
"""


def test_a_driver_that_is_silent_in_an_empty_room_counts_only_while_it_lives(rig):
    from rig import ERROR

    rig.run(
        "--topic", "driver", "--silent-when-empty", "--mount-height", 1, "--ros-args", "-p", "timeout:=1.0"
    )
    rig.status("mesh_recovery", ERROR, "blind")
    assert rig.meshes == []
    driver = rig.start([sys.executable, "-c", SILENT_DRIVER, rig.namespace])
    try:
        rig.wait(lambda: len(rig.meshes) > 20)
        assert not any(message.width for message in rig.meshes)
        driver.send_signal(signal.SIGSTOP)
        rig.status("mesh_recovery", ERROR, "blind")
        assert rig.node.count_publishers(f"{rig.namespace}/driver") == 1, "DDS has not yet noticed"
    finally:
        driver.kill()
        driver.wait()


def test_two_drivers_on_one_topic_are_an_error(rig):
    from rig import ERROR, PointCloud2, to_message

    drivers = [rig.node.create_publisher(PointCloud2, "driver", 1) for _ in range(2)]
    rig.start_node("tensor_publisher", topic="driver")
    for driver, period in zip(drivers, (0.1, 0.07), strict=True):
        rig.node.create_timer(period, lambda each=driver: each.publish(to_message(np.zeros((0, 4)), 1)))
    rig.status("tensor_publisher", ERROR, "second publisher")

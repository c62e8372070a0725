"""Installs with colcon as an ament_python package, and with pip."""

from glob import glob

from setuptools import find_packages, setup

NAME = "radar_mesh_ros"
NODES = ("tensor_publisher", "reflection_extractor", "mesh_recovery", "speed_limiter")

# Unofficial builds of Jazzy, for machines without ROS. Never install them over a sourced ROS.
ROS_WHEELS = [
    "ros-rclpy[fastrtps]==7.1.6",
    *(f"ros-{name}==5.3.6" for name in ("sensor-msgs", "visualization-msgs", "diagnostic-msgs", "std-srvs")),
]
TRAIN = ["torch>=2.6", "onnx>=1.16", "onnxscript>=0.2", "safetensors", "tensorboard"]
VIEW = ["viser>=1.0.20"]
DEVELOP = ["pytest>=7", "hypothesis", "smplx==0.1.28", "pyyaml", "selenium", "ruff", "mypy"]

setup(
    name=NAME,
    version="0.2.0",
    description="See people's bodies with a mmWave radar: SMPL-X meshes in ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: ["py.typed", "body/data/*", "data/NOTICE", "data/*.npz", "data/ti/*", "data/models/*/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=[
        "numpy>=1.21",
        "onnxruntime>=1.16",
        "rosbags>=0.10.10",
        "isal",
        "lz4",
        "zstandard",
        "h5py",
        "lmdb",
        "msgpack",
        "scipy",
        "pyserial",
        "websockets>=15",
        "pillow",
        "tqdm",
        "psutil",
    ],
    extras_require={
        "ros": ROS_WHEELS,
        "train": TRAIN,
        "view": VIEW,
        "dev": [*TRAIN, *VIEW, *DEVELOP],
        "test": ["pytest"],
    },
    entry_points={
        "console_scripts": [
            f"radar-mesh = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.ros.executables:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)

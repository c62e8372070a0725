"""Installs with colcon as an ament_python package, and with pip."""

from glob import glob

from setuptools import find_packages, setup

NAME = "radar_mesh_ros"
NODES = (
    "tensor_publisher",
    "reflection_extractor",
    "mesh_recovery",
    "people_fusion",
    "speed_limiter",
    "moveit_bridge",
    "hri_bridge",
)

# .ci/try_lowest tests each of these floors. They admit Ubuntu 22.04's packages, which ROS 2 Humble uses.
RUN = [
    "numpy>=1.21",
    "onnxruntime>=1.18",  # the first to read ONNX's IR version 10, which models are exported in
    "rosbags>=0.11",  # the first to open a lone .db3 or .mcap
    "h5py>=3.6",
    "isal>=1.0",
    "lmdb>=1.3",
    "lz4>=4.0",
    "msgpack>=1.0.3",
    "pillow>=9.0",
    "psutil>=5.9",
    "pyserial>=3.5",
    "ruamel.yaml>=0.17.16",
    "scipy>=1.8",
    "threadpoolctl>=3.1",
    "tqdm>=4.57",
    "websockets>=15",
    "zstandard>=0.17",
]
# Unofficial builds of Jazzy, for machines without ROS. Never install them over a sourced ROS.
ROS_WHEELS = [
    "ros-rclpy[fastrtps]==7.1.6",
    *(f"ros-{name}==5.3.6" for name in ("sensor-msgs", "visualization-msgs", "diagnostic-msgs", "std-srvs")),
]
TRAIN = ["torch>=2.6", "onnx>=1.16", "onnxscript>=0.2", "safetensors", "tensorboard"]
VIEW: list[str] = []  # The browser view needs nothing more. Installs that name this extra go on working.
TEST = ["pytest>=7", "pytest-xdist", "hypothesis", "pyyaml"]
DEVELOP = ["smplx==0.1.28", "bvhio", "selenium", "ruff", "mypy", "import-linter", "uv"]

setup(
    name=NAME,
    version="0.3.0",
    description="See people's bodies with a mmWave radar: SMPL-X meshes in ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=[NAME, f"{NAME}.*"]),
    package_data={
        NAME: [
            "py.typed",
            "body/data/*",
            "data/NOTICE",
            "data/*.npz",
            "data/*.xml",
            "data/ti/*",
            "data/models/*/*",
            "views/browser/page/*",
        ]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", glob("launch/*.launch.py")),
        (f"share/{NAME}/config", glob("config/*")),
    ],
    install_requires=RUN,
    extras_require={
        "ros": ROS_WHEELS,
        "train": TRAIN,
        "view": VIEW,
        "dev": [*TRAIN, *TEST, *DEVELOP],
        "test": TEST,
    },
    entry_points={
        "console_scripts": [
            f"radar-mesh = {NAME}.cli.main:main",
            *(f"{node} = {NAME}.ros.executables:{node}" for node in NODES),
        ]
    },
    zip_safe=False,
)

"""See people's bodies with a mmWave radar. Nothing here needs ROS or torch."""

from .core.body.person import Person, Posture, State
from .core.errors import RadarMeshError
from .io.messages.people import people_from_message
from .perception.fusion import Fusion
from .perception.pipeline import Pipeline

__all__ = ["Fusion", "Person", "Pipeline", "Posture", "RadarMeshError", "State", "people_from_message"]

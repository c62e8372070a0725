"""What comes in and goes out: sensors, recordings, messages and exports."""

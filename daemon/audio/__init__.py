"""Audio on its way into a room: its sources, the pause, and the queue before the recogniser."""

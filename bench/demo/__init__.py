"""`bench demo`: a real engine, a real model and a finished site. Start at `tour.py`."""

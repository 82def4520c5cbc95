"""OpenCV, which is an extra."""

import os

from plumepilot_core.errors import InputError

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # our own messages name the cause
try:
    import cv2
except ImportError as error:
    raise InputError("videos and photos need OpenCV: pip install 'plumepilot[camera]'") from error

__all__ = ["cv2"]

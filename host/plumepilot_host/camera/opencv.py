"""OpenCV, which is an extra."""

import os

from plumepilot_host.support.extras import needing

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # our own messages name the cause
with needing("camera", "reading videos and photos"):
    import cv2

__all__ = ["cv2"]

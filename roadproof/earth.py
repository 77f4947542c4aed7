"""The Earth as a sphere, which is within 0.6% of its true distances."""

import math

RADIUS_M = 6_371_008.8
METRES_A_DEGREE = math.radians(RADIUS_M)
"""Of latitude. A degree of longitude is this times the cosine of the latitude."""

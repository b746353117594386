"""Features that read the essay encoder's vector along fixed directions, and need no grade."""

"""--map: the user's own function, as a stage."""

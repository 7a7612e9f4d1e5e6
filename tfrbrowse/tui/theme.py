"""Colours that survive being rounded to a 256-colour palette."""

from textual.theme import Theme

THEME = Theme(
    name="tfrbrowse",
    primary="#5fafff",
    secondary="#5f87af",
    accent="#ff9f43",
    warning="#e5c07b",
    error="#ff5f5f",
    success="#87d787",
    foreground="#dadada",
    background="#121212",
    surface="#1c1c1c",
    panel="#262626",
    dark=True,
)

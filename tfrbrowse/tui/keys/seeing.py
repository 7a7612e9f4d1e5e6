"""Keys that show values as what they mean: pictures, plots and text."""

from tfrbrowse.tui.action import ActionGroup
from tfrbrowse.tui.app import Browser

KEYS = ActionGroup[Browser]("See values")


@KEYS.on("i", "Show the image or plot", hint="image", needs_record=True)
def view(browser: Browser) -> None:
    from tfrbrowse.tui.content import picture_screen

    picture_screen.show_visual(browser)


@KEYS.on("M", "Gallery of the records' images", needs_record=True)
def gallery(browser: Browser) -> None:
    from tfrbrowse.tui.content import picture_screen

    picture_screen.show_gallery(browser)


@KEYS.on("t", "Show or hide token ids as text")
def tokens(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.toggle(browser)


@KEYS.on("J", "Scroll that text down")
def text_down(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.scroll_down(browser)


@KEYS.on("K", "Scroll that text up")
def text_up(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.scroll_up(browser)


@KEYS.on("W", "Line up tokens with their ids, masks and labels", needs_record=True)
def align(browser: Browser) -> None:
    from tfrbrowse.tui.content import aligned

    aligned.show(browser)


@KEYS.on("B", "Choose the vocabulary")
def vocabulary(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.ask_vocabulary(browser)


@KEYS.on("P", "Hide or show padding tokens")
def padding(browser: Browser) -> None:
    from tfrbrowse.tui.content import tokens

    tokens.toggle_padding(browser)


@KEYS.on("v", "View a key as…", hint="view as")
def view_as(browser: Browser) -> None:
    from tfrbrowse.tui.content import view_as

    view_as.ask(browser)

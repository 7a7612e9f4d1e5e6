"""A folder of images."""

from tfrbrowse.formats.format import Format

FORMAT = Format(
    "images",
    "Image folder",
    (".jpg", ".jpeg", ".png", ".gif", ".bmp", ".webp", ".tif", ".tiff"),
    gather="images.folder:gather",
    reader="images.reader:ImageReader",
)

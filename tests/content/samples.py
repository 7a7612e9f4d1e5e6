"""Values for the tests of content."""

import io

import numpy as np
from PIL import Image

from tests import support
from tfrbrowse.content.options import ViewOptions
from tfrbrowse.dataset.dataset import Dataset
from tfrbrowse.description.declaring import declare
from tfrbrowse.description.inference import infer
from tfrbrowse.records.record import FeatureKey, Record


def noise(*shape, seed=0):
    return np.random.RandomState(seed).randint(0, 256, shape).astype(np.uint8)


def encoded(pixels, format):
    stream = io.BytesIO()
    Image.fromarray(pixels).save(stream, format)
    return stream.getvalue()


def record(features):
    return Record(support.example(features))


def key(name):
    return FeatureKey("context", name)


def taught(records, *view_as):
    return infer(declare(ViewOptions(view_as=view_as)), records)


def records_of(path):
    dataset = Dataset([str(path)]).without_message_keys()
    return [Record(dataset.entry(number).content.payload) for number in range(dataset.count())]

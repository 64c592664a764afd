"""Images of single lines to text: python paddleocr_to_text.py MODEL RECOGNISER.onnx LINE.png...

RECOGNISER is a PaddleOCR recognition model that holds its dictionary, as those in the rapidocr
package do. Train MODEL with normalize="punctuation". It needs onnxruntime and pillow.
"""

import sys

import numpy as np
import onnxruntime
from PIL import Image

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder

HEIGHT = 48

recogniser = onnxruntime.InferenceSession(sys.argv[2])
dictionary = recogniser.get_modelmeta().custom_metadata_map["character"].rstrip("\n").split("\n")
decoder = CTCDecoder(dictionary, ng.load(sys.argv[1]))

for path in sys.argv[3:]:
    image = Image.open(path).convert("RGB")
    image = image.resize((round(image.width * HEIGHT / image.height), HEIGHT))
    # The network takes planes of blue, green and red, from -1 to 1.
    planes = np.asarray(image, np.float32).transpose(2, 0, 1)[::-1] / 127.5 - 1
    (probabilities,) = recogniser.run(None, {recogniser.get_inputs()[0].name: planes[None]})
    print(decoder.decode(probabilities[0]))

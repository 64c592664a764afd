"""Speech to text: python wav2vec2_to_text.py MODEL SPEECH.wav (16 kHz, 16 bits, one channel).

It needs torch and transformers.
"""

import sys
import wave

import numpy as np
import torch
from transformers import Wav2Vec2ForCTC, Wav2Vec2Processor

import ngram_fast as ng
from ngram_fast.decode import CTCDecoder

RECOGNISER = "facebook/wav2vec2-base-960h"

processor = Wav2Vec2Processor.from_pretrained(RECOGNISER)
with wave.open(sys.argv[2]) as audio:
    samples = np.frombuffer(audio.readframes(audio.getnframes()), np.int16) / 32768
    inputs = processor(samples, sampling_rate=audio.getframerate(), return_tensors="pt")
with torch.no_grad():
    logits = Wav2Vec2ForCTC.from_pretrained(RECOGNISER)(inputs.input_values).logits[0]

labels = processor.tokenizer.convert_ids_to_tokens(range(logits.shape[1]))
print(CTCDecoder(labels, ng.load(sys.argv[1])).decode(logits))

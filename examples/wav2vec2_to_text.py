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
SECONDS_PER_FRAME = 0.02

processor = Wav2Vec2Processor.from_pretrained(RECOGNISER)
with wave.open(sys.argv[2]) as audio:
    if (audio.getsampwidth(), audio.getnchannels()) != (2, 1):
        sys.exit(f"{sys.argv[2]} must have 16 bits and one channel")
    samples = np.frombuffer(audio.readframes(audio.getnframes()), np.int16) / 32768
    inputs = processor(samples, sampling_rate=audio.getframerate(), return_tensors="pt")
with torch.no_grad():
    logits = Wav2Vec2ForCTC.from_pretrained(RECOGNISER)(inputs.input_values).logits[0]

(best,) = CTCDecoder(processor, ng.load(sys.argv[1])).decode_nbest(logits, 1)
print(best.text)
for word in best.words:
    start, end = word.start * SECONDS_PER_FRAME, word.end * SECONDS_PER_FRAME
    print(f"{start:6.2f} {end:6.2f}  {word.confidence:4.0%}  {word.text}")

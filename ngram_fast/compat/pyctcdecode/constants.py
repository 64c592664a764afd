"""The defaults of the layer's arguments, under pyctcdecode's names."""

import math

from _ngram_core.search.ctc.wordwise.scorers import AVERAGE_WORD_LENGTH

DEFAULT_ALPHA = 0.5
DEFAULT_BETA = 1.5
DEFAULT_UNK_LOGP_OFFSET = -10.0
DEFAULT_SCORE_LM_BOUNDARY = True
DEFAULT_HOTWORD_WEIGHT = 10.0

DEFAULT_BEAM_WIDTH = 100
DEFAULT_PRUNE_LOGP = -10.0
DEFAULT_MIN_TOKEN_LOGP = -5.0
DEFAULT_PRUNE_BEAMS = False

AVG_TOKEN_LEN = AVERAGE_WORD_LENGTH
# No label counts as less likely than this.
MIN_TOKEN_CLIP_P = 1e-15
LOG_BASE_CHANGE_FACTOR = math.log(10)

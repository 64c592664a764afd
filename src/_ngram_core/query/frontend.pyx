"""The calls that are too short to afford a Python wrapper. `ngram_fast.Model` inherits them."""

from collections import namedtuple
from operator import index

import numpy as np

from cpython.iterator cimport PyIter_Check
from cpython.object cimport PyObject, PyTypeObject
from libc.stdint cimport uint64_t

from _ngram_core.runtime.bits cimport highest_bit
from _ngram_core.runtime.words cimport BOS, UNK, word_t
from _ngram_core.query.phrases cimport PhraseCheck, is_plainly_one_word
from _ngram_core.query.word_encoder cimport WordEncoder, id_at, id_count
from _ngram_core.query.scorer cimport Scorer
from _ngram_core.query.state cimport State, new_state, state_of
from _ngram_core.query.workspace cimport SentenceScore, Workspace
from _ngram_core.store.vocabulary cimport Vocabulary
from _ngram_core.text.encoder cimport ADD_BOS, ADD_EOS, LITERAL, SKIP_BLANK
from _ngram_core.text.word_cache cimport WordCache, cached_id

from _ngram_core.runtime.errors import OptionError, UnsupportedError


cdef extern from "Python.h":
    ctypedef struct PyMethodDef:
        const char* ml_name
    int Py_tp_methods
    void* PyType_GetSlot(PyTypeObject* owner, int slot)
    # The second takes over the reference that the first makes, into a tuple that is still new.
    PyObject* new_float "PyFloat_FromDouble"(double value) except NULL
    int PyTuple_SetItem(object pair, Py_ssize_t position, PyObject* item) except -1
    object PyDescr_NewMethod(PyTypeObject* owner, PyMethodDef* definition)


cdef enum:
    # Sentences that a batch copies in before it releases the GIL.
    SENTENCES_AT_ONCE = 512
    # A workspace that a huge sentence has grown past this is not kept.
    MAX_SPARE_BYTES = 1 << 20
    # The log2 of a word cache's slots: for sentences, and the most for lone words.
    WORD_CACHE_BITS = 12
    MOST_LONE_WORD_BITS = 17
    SMALL_VOCABULARY = 1024


SENTENCE_SCORE = np.dtype(
    [("logprob", "f8"), ("known_logprob", "f8"), ("tokens", "i8"), ("unknown", "i8")]
)
cdef set HOT_METHODS = {"step", "score", "logprob", "start", "BaseScore", "BeginSentenceWrite"}
TokenScore = namedtuple("TokenScore", ["logprob", "matched", "unknown"], module=__name__)
TokenScore.__doc__ = """One token's score, as a named tuple. `Model.token_scores` returns these.

Attributes
----------
logprob : float
    The token's log10 probability after the tokens before it.
matched : int
    The length of the longest n-gram in the model that ends with the token.
unknown : bool
    Whether the token was scored as `<unk>`.

Examples
--------
>>> import ngram_fast as ng
>>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
>>> the, bird, end = model.token_scores("the bird")
>>> the.matched, bird.unknown
(2, True)
"""


cdef inline int framing(bint bos, bint eos) noexcept:
    return (ADD_BOS if bos else 0) | (ADD_EOS if eos else 0)


cdef inline bint is_own(Frontend model, Scorer scorer, State state) noexcept:
    return state.owner == model.identity and state.size == scorer.state_size


cdef inline long long checked_id(Frontend model, word) except -1:
    """A word's id. It is UNK for an unknown word, but a phrase is refused."""
    cdef word_t found = word_id(model, word)
    if found == UNK:
        model.check_unknown(word)
    return found


cdef class Frontend:
    """The compiled base class of a model. It turns text into ids, and passes them to a scorer."""

    def __init__(
        self, Scorer scorer not None, Vocabulary vocabulary not None, make_encoder,
        bint rewrites_words, uint64_t identity,
    ):
        # A call that is under way would pair one model's ids with another's tables.
        if self.make_encoder is not None:
            raise UnsupportedError("a model cannot be initialised again; make a new one")
        self.scorer = scorer
        self.words = vocabulary
        self.make_encoder = make_encoder
        self.word_encoder = WordEncoder(make_encoder, vocabulary) if rewrites_words else None
        self.identity = identity

    def _release(self):
        self.scorer = self.words = self.lone_words = self.spare = self.word_encoder = None
        self.phrases = self.counter = None

    @property
    def vocabulary(self):
        """The model's words by id, as a `Vocabulary`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> list(model.vocabulary)
        ['<unk>', '<s>', '</s>', 'cat', 'ran', 'the', 'a', 'dog', 'sat']
        """
        self.open_scorer()
        return self.words

    cdef inline Scorer open_scorer(self):
        if self.scorer is None:
            raise UnsupportedError("the model is closed")
        return self.scorer

    cdef Workspace take_workspace(self):
        """While a call has the spare workspace, any other makes its own."""
        cdef Workspace workspace = self.spare
        self.spare = None
        if workspace is None:
            vocabulary = self.words
            scorer = self.open_scorer()
            # Elsewhere a sentence's misses overlap, and a cache costs what it saves.
            is_worth_caching = scorer.vocabulary_size < SMALL_VOCABULARY
            workspace = Workspace()
            workspace.scorer = scorer
            workspace.encoder = self.make_encoder(
                WordCache(vocabulary, WORD_CACHE_BITS) if is_worth_caching else vocabulary
            )
        return workspace

    cdef inline void keep_workspace(self, Workspace workspace) noexcept:
        if workspace.scorer is self.scorer and (
            workspace.results.capacity + workspace.encoder.text.capacity < MAX_SPARE_BYTES
        ):
            self.spare = workspace

    cdef long long uncached_id(self, word) except -1:
        cdef size_t size = self.open_scorer().vocabulary_size
        if isinstance(word, str):
            # A lone look-up has no others to overlap a miss with, so this cache is larger.
            bits = min(highest_bit(size) + 3, MOST_LONE_WORD_BITS)
            self.lone_words = WordCache(self.words, bits)
            return cached_id(self.lone_words, <str>word)
        number = index(word)
        if not 0 <= number < size:
            raise OptionError(f"no word has id {number}; the vocabulary has {size}")
        return number

    def score(self, sentence, bint bos=True, bint eos=True):
        """Return the log10 probability of a sentence. An unknown word scores as `<unk>`.

        Parameters
        ----------
        sentence : str or sequence
            A string, which is split as the training text was, or a list of tokens, or their ids.
            A model that was trained on a tokenizer's integers takes those in place of ids.
        bos : bool
            Whether `<s>` is put before the sentence, as context.
        eos : bool
            Whether `</s>` is scored after the sentence.

        Returns
        -------
        float
            The sum of the tokens' log10 probabilities.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> round(model.score("the cat sat"), 2)
        -2.44
        >>> round(model.score(["cat", "sat"], bos=False, eos=False), 2)
        -1.52
        """
        cdef Workspace workspace = self.take_workspace()
        workspace.encoder.stage(sentence)
        workspace.score_staged(framing(bos, eos))
        cdef double total = workspace.total(0)
        self.keep_workspace(workspace)
        return total

    def token_scores(self, sentence, bint bos=True, bint eos=True):
        """Score a sentence token by token.

        Parameters
        ----------
        sentence : str or sequence
            A string, a list of tokens or their ids, as in `score`.
        bos : bool
            Whether `<s>` is put before the sentence, as context.
        eos : bool
            Whether `</s>` is scored after the sentence.

        Returns
        -------
        list of TokenScore
            One for each token, and with `eos` one for `</s>`. Their `logprob`s add up to `score`.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> for logprob, matched, unknown in model.token_scores("the cat flew"):
        ...     print(round(logprob, 2), matched, unknown)
        -0.56 2 False
        -0.52 2 False
        -1.0 1 True
        -0.9 1 False
        """
        cdef Workspace workspace = self.take_workspace()
        cdef size_t i
        workspace.encoder.stage(sentence)
        workspace.score_staged(framing(bos, eos))
        scores = [
            tuple.__new__(
                TokenScore, (workspace.logprob(i), workspace.matched[i], workspace.words[i] == UNK)
            )
            for i in range(workspace.first_scored(0), workspace.ends[0])
        ]
        self.keep_workspace(workspace)
        return scores

    def _score_into(self, list sentences not None, double[::1] totals, bint bos, bint eos):
        cdef Workspace workspace = self.take_workspace()
        cdef size_t i, start
        if len(sentences) != len(totals):
            raise RuntimeError("the list of sentences changed size while it was scored")
        for start in range(0, len(totals), SENTENCES_AT_ONCE):
            for sentence in sentences[start:start + SENTENCES_AT_ONCE]:
                workspace.encoder.stage(sentence)
            workspace.score_released(framing(bos, eos))
            for i in range(min(workspace.sentences, len(totals) - start)):
                totals[start + i] = workspace.total(i)
        self.keep_workspace(workspace)

    def _score_block(self, block, bint bos, bint eos, bint skip_blank):
        """Return a SENTENCE_SCORE for each of a list of sentences, or of whole UTF-8 lines."""
        cdef Workspace workspace = self.take_workspace()
        workspace.encoder.stage_block(block)
        workspace.score_released(framing(bos, eos) | (SKIP_BLANK if skip_blank else 0))
        result = np.empty(workspace.sentences, SENTENCE_SCORE)
        cdef SentenceScore[::1] scores = result
        cdef size_t i
        with nogil:
            for i in range(workspace.sentences):
                scores[i] = workspace.summary(i)
        self.keep_workspace(workspace)
        return result

    def _ids(self, tokens):
        """Return the ids of an n-gram or context, with markers taken literally."""
        cdef Workspace workspace = self.take_workspace()
        ids = workspace.encoder.encode_literally(tokens)
        self.keep_workspace(workspace)
        return ids

    def _word_ids(self, words):
        """Like `_ids`, but refuse a list that has a phrase in the place of a word."""
        cdef Workspace workspace = self.encode_words(words)
        ids = (<const char*>workspace.words)[:workspace.ends[0] * sizeof(word_t)]
        self.keep_workspace(workspace)
        return np.frombuffer(ids, np.uint32)

    cdef State state_from(self, const word_t* context, size_t length):
        return state_of(self.identity, self.open_scorer().state_from(context, length))

    cdef bytes adopted(self, bytes foreign, bint is_from_0_3):
        """Refuse another model's state, unless 0.3.0 made it from an import of the same file."""
        own = self.open_scorer().equivalent_state(foreign) if is_from_0_3 else None
        if own is None:
            raise OptionError("this state comes from another model")
        return own

    cdef inline State own_state(self, State state):
        if is_own(self, self.open_scorer(), state):
            return state
        foreign = (<char*>state.data)[:state.size]
        return state_of(self.identity, self.adopted(foreign, state.is_from_0_3))

    cdef inline Workspace encode_words(self, words):
        cdef Workspace workspace = self.take_workspace()
        cdef bint is_text = isinstance(words, str)
        cdef size_t i
        if not (is_text or isinstance(words, (list, tuple))) and PyIter_Check(words):
            words = list(words)
        workspace.encoder.stage(words)
        workspace.encoder.encode(LITERAL)
        workspace.words = <const word_t*>workspace.encoder.ids.data
        workspace.ends = <const size_t*>workspace.encoder.ends.data
        for i in range(0 if is_text else workspace.ends[0]):
            if workspace.words[i] == UNK:
                for word in words:
                    self.check_unknown(word)
                break
        return workspace

    cdef inline int check_unknown(self, word) except -1:
        if self.phrases is None:
            self.phrases = PhraseCheck(self.make_encoder, self.vocabulary)
        phrases = self.phrases
        return 0 if is_plainly_one_word(phrases, word) else phrases.refuse(word)

    def logprob(self, word, context=()):
        """Return the log10 probability of one word after a context.

        No markers are added, so start the context with `<s>` for the start of a sentence.

        Parameters
        ----------
        word : str or int
            One token or its id. To score a phrase, use `score` with `bos=False, eos=False`.
        context : str or sequence
            The tokens before the word. By default there are none.

        Returns
        -------
        float
            log10 P(word | context).

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> round(10 ** model.logprob("cat", "<s> the"), 2)
        0.3
        """
        cdef double logprob
        self.take_step(self.state_after(context), word, &logprob)
        return logprob

    def _state_after(self, context):
        return self.state_after(context)

    cdef State state_after(self, context):
        cdef Workspace workspace = self.encode_words(context)
        cdef State state = self.state_from(workspace.words, workspace.ends[0])
        self.keep_workspace(workspace)
        return state

    def start(self, bint bos=True):
        """Return the state from which `step` scores the first word.

        Parameters
        ----------
        bos : bool
            Whether the word starts a sentence. If not, it has no context at all.

        Returns
        -------
        State
            The state after `<s>`, or that of the empty context.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> logprob, state = model.step(model.start(), "the")
        >>> logprob == model.logprob("the", "<s>")
        True
        """
        cdef word_t marker = BOS
        if not bos:
            return self.state_from(NULL, 0)
        if self.sentence_start is None or self.scorer is None:
            self.sentence_start = self.state_from(&marker, 1)
        return self.sentence_start

    def step(self, State state not None, word):
        """Score one more word, and move on to the state after it.

        Parameters
        ----------
        state : State
            What `start` or an earlier `step` of this model returned. It is not changed.
        word : str or int
            One token or its id. `</s>` ends the sentence.

        Returns
        -------
        logprob : float
            The word's log10 probability after `state`.
        state : State
            The state after the word.

        Examples
        --------
        >>> import ngram_fast as ng
        >>> model = ng.train(["the cat sat", "the cat ran", "a dog ran"], order=2)
        >>> state = model.start()
        >>> for word in "the", "cat", "</s>":
        ...     logprob, state = model.step(state, word)
        ...     print(word, round(logprob, 2))
        the -0.56
        cat -0.52
        </s> -1.0
        """
        cdef Scorer scorer = self.open_scorer()
        cdef State after
        cdef double logprob
        if self.word_encoder is not None or not is_own(self, scorer, state):
            after = self.take_step(state, word, &logprob)
            return logprob, after
        cdef word_t target = checked_id(self, word)
        # Making the state and the tuple fills the wait for memory.
        scorer.prefetch(state.data, target)
        after = new_state(self.identity, scorer.state_size)
        result = (None, after)
        scorer.advance(state.data, target, after.data, &logprob)
        PyTuple_SetItem(result, 0, new_float(logprob))
        return result

    cdef State take_steps(self, Scorer scorer, State state, bytes ids, double* total):
        cdef double logprob
        cdef State after
        cdef size_t i
        total[0] = 0
        for i in range(id_count(ids)):
            after = new_state(self.identity, state.size)
            scorer.advance(state.data, id_at(ids, i), after.data, &logprob)
            state = after
            total[0] += logprob
        return state

    cdef inline State take_step(self, State state, word, double* logprob):
        cdef Scorer scorer = self.open_scorer()
        state = self.own_state(state)
        if self.word_encoder is not None:
            word_encoder = self.word_encoder
            ids = word_encoder.ids(word)
            if id_count(ids) == 1 and id_at(ids, 0) == UNK:
                self.check_unknown(word)
            return self.take_steps(scorer, state, ids, logprob)
        cdef word_t target = checked_id(self, word)
        cdef State after = new_state(self.identity, scorer.state_size)
        scorer.advance(state.data, target, after.data, logprob)
        return after


def adopt_hot_methods(type subclass):
    """Make a Python subclass the owner of the shortest calls that it inherits from compiled code.

    CPython calls a C method by its quick path only on instances of the very class that owns it,
    and the classes that users hold are written in Python. Inherited, `step` takes a quarter more
    instructions. This uses only the documented C API.
    """
    cdef PyMethodDef* method
    for base in subclass.__mro__:
        method = <PyMethodDef*>PyType_GetSlot(<PyTypeObject*>base, Py_tp_methods)
        while method != NULL and method.ml_name != NULL:
            name = method.ml_name.decode()
            if name in HOT_METHODS and getattr(subclass, name) is getattr(base, name):
                setattr(subclass, name, PyDescr_NewMethod(<PyTypeObject*>subclass, method))
            method += 1
    return subclass

# Builds score_lines.c as C and as C++, for the Python that has ngram_fast installed.
PYTHON ?= python3

ask_python = $(shell "$(PYTHON)" -c 'import ngram_fast, sys, sysconfig; print($(1))')
config_var = $(call ask_python,sysconfig.get_config_var("$(1)") or "")

EXECUTABLE := $(call ask_python,sys.executable)
ifeq ($(EXECUTABLE),)
$(error $(PYTHON) cannot import ngram_fast; name a Python that can, with PYTHON=)
endif
# A virtual environment has no python3-config. The installation that it was made from has one.
PYTHON_CONFIG := "$(call config_var,BINDIR)/python$(call config_var,LDVERSION)-config"

COMPILE := -pthread $(shell $(PYTHON_CONFIG) --includes) -I"$(call ask_python,ngram_fast.get_include())" \
	-DPYTHON_EXECUTABLE='"$(EXECUTABLE)"'
# The rpath finds a shared libpython when the program starts. With a static one, the program must
# export Python's functions to the extensions, which is what LINKFORSHARED does.
LINK := $(shell $(PYTHON_CONFIG) --ldflags --embed) -Wl,-rpath,"$(call config_var,LIBDIR)" \
	$(if $(filter 0,$(call config_var,Py_ENABLE_SHARED)),$(call config_var,LINKFORSHARED))
CFLAGS ?= -O2
CXXFLAGS ?= -O2

score_lines: score_lines.c
	$(CC) $(CFLAGS) $(COMPILE) $< -o $@ $(LDFLAGS) $(LINK)

score_lines_cpp: score_lines.c
	$(CXX) $(CXXFLAGS) $(COMPILE) -x c++ $< -o $@ $(LDFLAGS) $(LINK)

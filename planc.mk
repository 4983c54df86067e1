# Rules for GNU make 4.2 or later that compile plans into images, and run images into reports.
# Set these before including this file:
#
#   PLANC_SOURCES  the JSON plans and .sql files; any of PLANC_SCHEMAS among them is passed over
#   PLANC_SCHEMAS  the files of declarations that they share
#   PLANC_OUT      the folder for all that is made
#   PLANCFLAGS     more options for planc compile
#   PLANRUNFLAGS   the options for planrun, such as --data
#
# Then depend on $(PLANC_IMAGES), on $(PLANC_REPORTS), or on $(PLANC_OUT)/NAME.EXTENSION for any of PLANC_FORMATS.

PLANC ?= planc
PLANRUN ?= planrun
PLANC_OUT ?= out
PLANC_FORMATS ?= csv tsv json jsonl parquet arrow xlsx md html

planc.goal := $(.DEFAULT_GOAL)
planc.makefiles := $(filter-out %.d,$(MAKEFILE_LIST))
planc.sources := $(filter-out $(PLANC_SCHEMAS),$(PLANC_SOURCES))
planc.image = $(patsubst %,$(PLANC_OUT)/%.so,$(basename $(notdir $1)))
planc.program = $(shell command -v $(lastword $1))
planc.compiler := $(call planc.program,$(PLANC))
planc.runtime := $(call planc.program,$(PLANRUN))

PLANC_IMAGES := $(call planc.image,$(planc.sources))
PLANC_REPORTS := $(PLANC_IMAGES:.so=.csv)

ifneq ($(words $(PLANC_IMAGES)),$(words $(sort $(PLANC_IMAGES))))
$(error two of PLANC_SOURCES have the same name, and so would have the same image)
endif

# A stamp holds a command's options, and is rewritten only when they change.
planc.compile.options := $(strip $(PLANC) $(PLANC_SCHEMAS) $(PLANCFLAGS))
planc.run.options := $(strip $(PLANRUN) $(PLANRUNFLAGS))
define planc.stamp
ifneq ($$(strip $$(file <$(PLANC_OUT)/.$1.options)),$$(planc.$1.options))
.PHONY: $(PLANC_OUT)/.$1.options
endif
$(PLANC_OUT)/.$1.options:
	@mkdir -p $$(@D) && printf '%s\n' '$$(subst ','\'',$$(planc.$1.options))' >$$@
endef

define planc.compile
$(call planc.image,$1): $1 $(PLANC_SCHEMAS) $(PLANC_OUT)/.compile.options $(planc.makefiles) $(planc.compiler)
	$$(PLANC) compile $$(strip $$< $$(PLANC_SCHEMAS:%=--schema %)) $$(PLANCFLAGS) -o $$@ --depfile $$@.d
endef

define planc.run
$(PLANC_IMAGES:.so=.$1): %.$1: %.so $(PLANC_OUT)/.run.options $(planc.runtime)
	$$(PLANRUN) $$< $$(PLANRUNFLAGS) -o $$@ --depfile $$@.d
endef

$(foreach command,compile run,$(eval $(call planc.stamp,$(command))))
$(foreach source,$(planc.sources),$(eval $(call planc.compile,$(source))))
$(foreach format,$(PLANC_FORMATS),$(eval $(call planc.run,$(format))))

include $(wildcard $(foreach format,so $(PLANC_FORMATS),$(PLANC_IMAGES:.so=.$(format).d)))

.DEFAULT_GOAL := $(planc.goal)

# Compiles each report here into an image, and runs it on the sample data. Run it from the top of the repository.

OUT ?= out
DATA ?= plans/data

PLANC_SOURCES := $(wildcard plans/*.json plans/*.sql)
PLANC_SCHEMAS := plans/schema.sql
PLANC_OUT := $(OUT)
PLANRUNFLAGS := --data $(DATA)

include planc.mk

.PHONY: all
all: $(PLANC_REPORTS)

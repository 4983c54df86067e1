# Compiles each report here into an image, and runs it on the sample data. Run it from the top of the repository.

PLANC ?= planc
PLANRUN ?= planrun
OUT ?= out

SOURCES := $(filter-out plans/schema.sql,$(wildcard plans/*.json plans/*.sql))
IMAGES := $(patsubst plans/%,$(OUT)/%.so,$(basename $(SOURCES)))

all: $(IMAGES) $(IMAGES:.so=.csv)

$(OUT)/%.so: plans/%.json plans/schema.sql $(wildcard $(PLANC)) | $(OUT)
	$(PLANC) compile $< --schema plans/schema.sql -o $@

$(OUT)/%.so: plans/%.sql plans/schema.sql $(wildcard $(PLANC)) | $(OUT)
	$(PLANC) compile $< --schema plans/schema.sql -o $@

$(OUT)/%.csv: $(OUT)/%.so $(wildcard plans/data/*)
	$(PLANRUN) $< --data plans/data -o $@

$(OUT):
	mkdir -p $@

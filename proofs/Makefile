# Builds, audits and extracts the Coq development. docs/proofs.md describes the targets.

SOURCES := $(filter-out Extract.v,$(sort $(wildcard *.v Checker/*.v Validator/*.v Soundness/*.v Validation/*.v Theorems/*.v)))
OBJECTS := $(SOURCES:.v=.vo)
LIBRARY := -Q . Tallyproof
GENERATED := ../generated/checker
PROGRAMS := $(wildcard Checker/*.v Validator/*.v)
EXTRACTED := Machine Explore Traces $(basename $(notdir $(PROGRAMS)))

.PHONY: build audit extract fresh clean
.DELETE_ON_ERROR:

build: $(OBJECTS)

%.vo: %.v
	coqc -q -noglob $(LIBRARY) $<

build/%.d: %.v
	@mkdir -p $(@D)
	@coqdep $(LIBRARY) $< > $@

audit: build
	./audit.sh $(SOURCES)

# Extraction also writes modules of Coq's library, which Extract.v leaves unused.
build/checker: Extract.v Explore.vo Checker/Paces.vo Checker/Strands.vo Validator/Validate.vo Makefile
	rm -rf $@ build/raw && mkdir -p $@.partial build/raw
	cd build/raw && coqc -q -noglob -Q ../.. Tallyproof -o Extract.vo ../../Extract.v
	for name in $(EXTRACTED); do \
	  { echo "(* Extracted from $$name.v by make -C proofs extract. Do not edit. *)"; \
	    sed -E '/^open (Bin[A-Za-z]+|Bool|Datatypes|List)$$/d' build/raw/$$name.ml; \
	  } > $@.partial/$$name.ml || exit 1; \
	done
	! grep Obj.magic $@.partial/*.ml
	mv $@.partial $@

extract: build/checker
	mkdir -p $(GENERATED) && rm -f $(GENERATED)/*.ml && cp build/checker/*.ml $(GENERATED)

fresh: build/checker
	diff -r build/checker $(GENERATED) || { echo "stale: run make -C proofs extract"; exit 1; }

clean:
	rm -rf build
	find . \( -name '*.vo' -o -name '*.vo[ks]' -o -name '.*.aux' -o -name '.*.cache' \) -delete

ifneq ($(MAKECMDGOALS),clean)
-include $(SOURCES:%.v=build/%.d)
endif

# `make rock` packs the sources as a source rock in build/, named after clbuf's version.

.PHONY: rock

ROCK_VERSION = $(shell sed -n 's/^return "\(.*\)"$$/\1/p' lua/clbuf/support/version.lua)
ROCK_NAME = clbuf-$(ROCK_VERSION)
ROCK_SOURCES := CHANGELOG.md LICENSE Makefile README.md bench csrc docs examples kernels lua rockspec scripts spec

# A source rock is a zip file of a rockspec and of the archive that the rockspec names.
rock:
	@scripts/packages build rock
	@rm -rf $(BUILD)/pack $(BUILD)/clbuf-*.src.rock && mkdir -p $(BUILD)/pack
	@tar --create --gzip --format=ustar --owner=0 --group=0 --transform='s|^|$(ROCK_NAME)/|' \
	  --file=$(BUILD)/pack/$(ROCK_NAME).tar.gz $(ROCK_SOURCES)
	@sed -e '/^--/d' -e 's/^version = .*/version = "$(ROCK_VERSION)-1"/' \
	  -e 's/^source = .*/source = { url = "$(ROCK_NAME).tar.gz" }/' \
	  rockspec/clbuf-scm-1.rockspec >$(BUILD)/pack/$(ROCK_NAME)-1.rockspec
	@zip --quiet --junk-paths $(BUILD)/$(ROCK_NAME)-1.src.rock $(BUILD)/pack/*
	@echo "Made $(BUILD)/$(ROCK_NAME)-1.src.rock"

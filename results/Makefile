# Every measurement in this folder. From the repository's root, once .venv exists:
#     make -C results DATA=/folder/of/the/data/sets sweep page
# Runs go on from where they stopped. Take timings with nothing else running.

DATA ?= $(error set DATA to the folder that holds the data sets)
RUNS ?= ../runs/results
PY := PYTHONPATH=.. ../.venv/bin/python
PHOTOS = $(DATA)/fridgesnap9
TRAYS = $(DATA)/lunch-trays
DISHES = labelme:$(DATA)/lunch-dishes
TRAIN = $(PY) -m fridgesnap_ml.train

# Join runs' tables into the first argument. A resumed run's seconds would mislead.
JOIN := $(PY) -c 'import sys, pandas as pd; \
	pd.concat(map(pd.read_csv, sys.argv[2:])).drop(columns="seconds").to_csv(sys.argv[1], index=False)'

BENCHMARK = $(PY) -m results.benchmarks.$(subst -,_,$@) $(DATA) $(RUNS)

.PHONY: page sweep scaling best mobile paper models names detection fridges heat-maps audit app export \
	detectors detector-speed \
	few-masks outlines heads transformers-speed commands segmenter dishes resnet-unet resnet-unet-dishes \
	segmenters fcn ablation step step-gpu recall training-copies future-work service leaks dedup-scale speed \
	intervals

page:
	$(PY) page.py

sweep:
	$(PY) -m fridgesnap_ml.sweep --data $(PHOTOS) --patience 3 --single-run \
		--backbones densenet121_tv vgg16_tv resnet50_a1 inception_v3_tv \
		--seeds 0 1 2 --tuning-seeds 0 --out $(RUNS)/sweeps/full
	cp $(addprefix $(RUNS)/sweeps/full/,table2.csv table3.csv table4.csv trials.csv) classification
	cp $(addprefix $(RUNS)/sweeps/full/plots/,curves-table4.png pca.png) classification

best mobile:
	$(TRAIN) --data $(PHOTOS) --recipe $@ --out $(RUNS)/$@

paper:
	$(TRAIN) --data $(PHOTOS) --backbone densenet121_tv --recipe paper-optimal --out $(RUNS)/paper

models: paper mobile best
	$(JOIN) classification/models.csv $(foreach run,$^,$(RUNS)/$(run)/trials.csv)
	cp $(RUNS)/best/plots/reliability.png classification

# names, heat-maps, export, service and commands need the runs of models and segmenter.
names detection detectors fridges heat-maps audit app export few-masks outlines heads scaling training-copies \
future-work service commands intervals:
	$(BENCHMARK)

transformers-speed:  # TORCH is a Python that has PyTorch, Transformers, OpenVINO and NNCF
	$(BENCHMARK) $(TORCH)

detector-speed: detectors  # TORCH is a Python that has Ultralytics, OpenVINO, NNCF and ONNX Runtime
	$(BENCHMARK) $(TORCH)

segmenter:
	$(PY) -m segmentation.train --data $(TRAYS) --out $(RUNS)/segmenter

dishes:
	$(PY) -m segmentation.train --data $(DISHES) --out $(RUNS)/dishes

# These two want a GPU. Ours were run with KERAS_BACKEND=jax.
RESNET_UNET = $(PY) -m segmentation.train --recipe resnet34-unet

resnet-unet:
	$(RESNET_UNET) --data $(TRAYS) --out $(RUNS)/$@

resnet-unet-dishes:
	$(RESNET_UNET) --data $(DISHES) --size 256 --batch-size 4 --epochs 150 --out $(RUNS)/$@

segmenters: resnet-unet segmenter resnet-unet-dishes dishes
	$(JOIN) segmentation/models.csv $(foreach run,$^,$(RUNS)/$(run)/trials.csv)

SMALL_TRAYS = --data $(TRAYS) --size 128 --epochs 5

fcn:
	$(PY) -m segmentation.train $(SMALL_TRAYS) --recipe fcn --batch-size 1 --out $(RUNS)/fcn
	$(JOIN) segmentation/fcn.csv $(RUNS)/fcn/trials.csv

ablation:
	$(PY) -m segmentation.ablation $(SMALL_TRAYS) --batch-size 4 --out $(RUNS)/ablation
	$(JOIN) segmentation/ablation.csv $(RUNS)/ablation/trials.csv
	cp $(RUNS)/ablation/plots/figure?.png segmentation

step:  # TORCH is a Python that has segmentation-models-pytorch
	$(PY) -m results.benchmarks.unet_step $(TORCH) --out benchmarks/unet_step.csv

step-gpu:
	KERAS_BACKEND=jax XLA_PYTHON_CLIENT_PREALLOCATE=false $(PY) -m results.benchmarks.unet_step \
		$(TORCH) --size 512 --out benchmarks/unet_step_gpu.csv

recall:
	$(PY) -m results.benchmarks.duplicate_recall $(PHOTOS) --out benchmarks/duplicate_recall.csv

leaks:
	$(PY) -m results.benchmarks.leaks $(PHOTOS) $(DATA)/packs25 --out benchmarks/leaks.csv

dedup-scale:
	$(PY) -m results.benchmarks.duplicate_scale $(PHOTOS) $(DATA)/packs25 \
		--out benchmarks/duplicate_scale.csv

speed:
	$(PY) -m results.benchmarks.speed --data $(PHOTOS) --out benchmarks/speed.csv

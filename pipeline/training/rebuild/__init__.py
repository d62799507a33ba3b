"""Rebuild the shipped weights. docs/model-card.md has the commands.

`train_network` trains the localizer's two networks with PyTorch, which nothing else needs:

    line_sources, line_labels, hard_negatives, line_targets, line_examples   the recognizer's data
    detector_targets, detector_examples                                      the detector's data
    networks, losses, augmentation, muon, example_buffer, trainer            the training loop
    onnx_weights                                                             export and import

`steps` then trains the MLPs on what those networks cut from pages:

    labelled_pages, truth                              pages with their labels
    classic, classifier, confidence_model, validation  the models, and their figures
"""

"""`recognize train`. None of it needs the data that the shipped models were trained on.

settings          every setting of fine-tuning
data              split the user's data into a training set and a validation set
digits            train a new model on single digits
fine_tune         fine-tune a model on labelled images and single digits, with these steps:
segmentation      run the localizer and the extractor on the labelled images
forced_alignment  derive each candidate's class from the text of its image
rehearsal         generate pages and digits on which the model must keep its outputs
targets           build the MLP's training rows from all of those
proposals         label the decoder's proposals, for the confidence model
calibrate         fit the temperature, the glyph weight and the confidence model
"""

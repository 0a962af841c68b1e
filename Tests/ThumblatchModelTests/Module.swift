// Tests of ThumblatchModel.

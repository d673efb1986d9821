"""Writes ONNX graphs. Every network leaves here with one input and one output.

The input is raw BGR pictures, uint8 (N, height, width, 3). A detector's output is (1, K, 5): centre x, centre y, width
and height in input pixels, then the score for a person, followed by 17 keypoints if it finds those too. A pose
network's is (N, 17, C): COCO's keypoints as x, y and confidence, with depth as a fourth column if it sees depth.
"""

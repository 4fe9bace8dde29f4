"""Data that each release wrote, which every later version must open and continue."""

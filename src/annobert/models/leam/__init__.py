"""leam"""

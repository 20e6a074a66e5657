"""What to draw: the stage's scenes, Plotly charts and exports. No torch and no Streamlit."""
